// `${NAME}` is filled in after the file is parsed, so that a value is never read as YAML and a comment needs no variable.
// Its braces would end a YAML map, so they are first swapped for characters that Unicode keeps for private use.
const [OPEN, CLOSE] = ['\u{f8f0}', '\u{f8f1}'];
const MARKED = new RegExp(`${OPEN}(\\w*)${CLOSE}`, 'g');

/** `$${` stands for the text `${`. Any other `${` that no name follows is marked with an empty one. */
export const markVariables = (text: string) =>
  text.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (found, name: string = '') =>
    found === '$${' ? '${' : OPEN + name + CLOSE,
  );

export const hasVariable = (text: string) => text.includes(OPEN);

export function fillVariables(text: string, env: NodeJS.ProcessEnv, refuse: (problem: string) => void): string {
  return text.replace(MARKED, (_, name: string) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (!name) refuse('A variable is written ${NAME}. For the text "${" itself, write "$${"');
    // CI systems give a secret that does not exist as an empty variable.
    else if (!value) refuse(`The variable ${name} is ${value === undefined ? 'not set' : 'empty'}`);
    return value ?? '';
  });
}
