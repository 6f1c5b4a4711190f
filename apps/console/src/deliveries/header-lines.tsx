/** Reads `Name: value` lines. An error names the line but not its text, which may be a secret. */
export function parseHeaderLines(text: string | undefined): Record<string, string> | undefined {
  if (!text) return undefined;
  const entries = text.split(/\r?\n/).flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Line ${index + 1} of the headers is not "Name: value"`);
    return [[name.trim(), value!.trim()] as const];
  });
  return Object.fromEntries(entries);
}

export const HeadersField = () => (
  <label class="field">
    Replace headers
    <textarea name="headers" rows={2} placeholder="Authorization: Bearer new-token" spellcheck={false} />
    <small>Optional, one to a line. The other headers are kept.</small>
  </label>
);
