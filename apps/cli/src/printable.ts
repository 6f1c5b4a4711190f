/** With these characters, untrusted text could add a line, reorder one or control the terminal. */
export const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu;

export const printable = (text: string) => text.replace(CONTROLS, ' ');
