import { encodeJson } from '@sendwell/sdk/json';
import { CONTROLS, printable } from '../printable.ts';

/** Rows that are laid out together. A longer list is printed as it arrives. */
const ROWS_AT_ONCE = 200;
/** A longer cell is printed whole, but does not widen its column. */
const MAX_COLUMN_WIDTH = 60;

export type Columns<Item> = Record<string, (item: Item) => unknown>;

const joined = (lines: string[]) => lines.map((line) => `${printable(line).trimEnd()}\n`).join('');

export const print = (...lines: string[]) => void process.stdout.write(joined(lines));

export const warn = (...lines: string[]) => void process.stderr.write(joined(lines));

/** JSON escapes the first 32 control characters; this escapes the rest, and parses to the same value. */
export const toJson = (value: unknown) =>
  encodeJson(value).replace(CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const printJson = (value: unknown) => void process.stdout.write(`${toJson(value)}\n`);

export const plural = (count: number, noun: string) =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

export const toSecond = (time: string | null) => time?.replace(/\.\d+/, '');

function cell(value: unknown): string {
  if (value == null || value === '') return '-';
  return typeof value === 'string' ? printable(value) : encodeJson(value);
}

/** Gives a function that prints items under one heading, which it prints first. */
export function tableOf<Item>(columns: Columns<Item>): (items: Item[]) => void {
  let widths: number[] | undefined;
  return (items) => {
    if (items.length === 0) return;
    const rows = items.map((item) => Object.values(columns).map((read) => cell(read(item))));
    if (!widths) rows.unshift(Object.keys(columns));
    const widthOf = (column: number) =>
      rows.reduce((widest, row) => Math.max(widest, row[column]!.length), widths?.[column] ?? 0);
    const padTo = (widths = rows[0]!.map((_, column) => Math.min(MAX_COLUMN_WIDTH, widthOf(column))));
    print(...rows.map((row) => row.map((text, column) => text.padEnd(padTo[column]!)).join('  ')));
  };
}

/** One field a line, without the empty ones. */
export function printFields(record: object): void {
  const fields = Object.entries(record).filter(([, value]) => value != null && cell(value) !== '{}');
  const width = Math.max(...fields.map(([name]) => name.length));
  print(...fields.map(([name, value]) => `${name.padEnd(width)}  ${cell(value)}`));
}

export interface ListOptions {
  json?: boolean;
  limit: number;
  all?: boolean;
}

/** Prints a table or one JSON array, without holding the whole list. */
export async function printList<Item>(
  options: ListOptions,
  list: (paging: { limit: number }) => AsyncIterable<Item>,
  columns: Columns<Item>,
): Promise<void> {
  const limit = options.all ? Infinity : options.limit;
  const table = tableOf(columns);
  let [rows, count, more] = [[] as Item[], 0, false];
  function flush(): void {
    if (!options.json) table(rows);
    else if (rows.length > 0) process.stdout.write((count > rows.length ? ',\n' : '[') + rows.map(toJson).join(',\n'));
    rows = [];
  }
  for await (const item of list({ limit: Math.min(ROWS_AT_ONCE, limit + 1) })) {
    if ((more = count === limit)) break;
    count++;
    if (rows.push(item) === ROWS_AT_ONCE) flush();
  }
  flush();
  if (options.json) process.stdout.write(count > 0 ? ']\n' : '[]\n');
  else if (count === 0) warn('None found.');
  if (more) warn(`These are the first ${count}. Use --limit or --all for more.`);
}
