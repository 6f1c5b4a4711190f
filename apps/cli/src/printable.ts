/** Nobody's text may add a line, reorder one or command the terminal. */
export const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu;

export const printable = (text: string) => text.replace(CONTROLS, ' ');
