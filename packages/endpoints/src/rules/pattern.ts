/** The source of a regular expression that matches this text as it is. */
export const asPattern = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
