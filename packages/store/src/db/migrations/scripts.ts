import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Migration {
  name: string;
  script: string;
  inTransaction: boolean;
}

const NO_TRANSACTION = /^\s*--\s*sendwell:no-transaction\b/i;

/** The migrations in a folder, in the order in which they apply. */
export const readMigrations = (folder: string): Migration[] =>
  readdirSync(folder)
    .filter((name) => /^\d/.test(name))
    .sort()
    .map((name) => {
      const script = readFileSync(join(folder, name, 'migration.sql'), 'utf8');
      return { name, script, inTransaction: !NO_TRANSACTION.test(script) };
    });

// A comment, a quoted string or name, a dollar-quoted body, or any one character.
const TOKEN = /--.*|\/\*[^]*?\*\/|\b[eE]'(?:\\[^]|''|[^'\\])*'|'[^']*'|"[^"]*"|(\$(?:[a-zA-Z_]\w*)?\$)[^]*?\1|[^]/g;

/** A script's statements, without comments. Sent together, they would run in one implicit transaction. */
export function splitStatements(script: string): string[] {
  const statements = [''];
  for (const [token] of script.matchAll(TOKEN)) {
    if (token === ';') statements.push('');
    else statements[statements.length - 1] += /^(--|\/\*)/.test(token) ? ' ' : token;
  }
  return statements.map((statement) => statement.trim()).filter(Boolean);
}
