import type { Tally } from './importer.ts';

const REDRAW_MS = 100;
const BAR_WIDTH = 24;

export const describeTally = (tally: Tally) =>
  `${tally.accepted} accepted, ${tally.skipped} already imported, ${tally.rejected} rejected`;

/** `share` is undefined for input of unknown size. */
export function progressLine(share: number | undefined, tally: Tally): string {
  if (share === undefined) return describeTally(tally);
  const done = Math.min(1, share);
  const bar = '#'.repeat(Math.round(done * BAR_WIDTH)).padEnd(BAR_WIDTH, '.');
  return `[${bar}] ${String(Math.floor(done * 100)).padStart(3)}%  ${describeTally(tally)}`;
}

/** Keeps a line up to date at the foot of a terminal, and writes nothing to a file or a pipe. */
export function startProgress(read: () => string): { clear(): void; stop(): void } {
  const { stderr } = process;
  const draw = (text: string) =>
    void (stderr.isTTY && stderr.write(`\r${text.slice(0, (stderr.columns || 80) - 1)}\x1b[K`));
  const timer = setInterval(() => draw(read()), REDRAW_MS);
  return {
    clear: () => draw(''),
    stop() {
      clearInterval(timer);
      draw('');
    },
  };
}
