/** A regular expression for the text in any letter case. In a database with the C locale, ILIKE knows only A to Z. */
export const inAnyCase = (text: string) =>
  text.replace(/./gsu, (char) => {
    const cases = new Set([char, char.toLowerCase(), char.toUpperCase()].filter((each) => each.length === char.length));
    if (cases.size > 1) return `[${[...cases].join('')}]`;
    return char.replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
  });
