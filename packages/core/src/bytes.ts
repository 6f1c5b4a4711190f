export const KB = 1024;
export const MIB = 1024 * KB;

/** Takes either alphabet, with or without padding and line breaks. Node alone would skip what is not base64. */
export function decodeBase64(text: string): Buffer | undefined {
  const digits = text.replace(/\s/g, '').replace(/={1,2}$/, '');
  return /[^\w+/-]/.test(digits) || digits.length % 4 === 1 ? undefined : Buffer.from(digits, 'base64');
}
