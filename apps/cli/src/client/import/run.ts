import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { enterFolder } from '../../local/folder-lock.ts';
import { isAddressInUse } from '../../local/free-port.ts';
import { connect } from '../connection.ts';
import { type Flags, show } from '../define.ts';
import { CommandError, EXIT } from '../failure.ts';
import { chunksOf } from '../input.ts';
import { print, toJson, warn } from '../output.ts';
import { Importer, type InDoubt } from './importer.ts';
import { Journal } from './journal.ts';
import { linesOf } from './lines.ts';
import { describeTally, progressLine, startProgress } from './progress.ts';

/** Enough to wait for a busy or restarting server for about ten seconds. */
const RETRIES = 6;

export interface ImportFlags extends Flags {
  journal?: string;
  label?: string;
  inDoubt?: InDoubt;
}

/** Undefined for a pipe. */
async function sizeOf(path: string): Promise<number | undefined> {
  if (path === '-') return undefined;
  const file = await stat(path).catch((error: Error) => {
    throw new CommandError(`Cannot read ${path}: ${error.message}`);
  });
  if (file.isDirectory()) throw new CommandError(`${path} is a folder`);
  return file.isFile() ? file.size : undefined;
}

/** Two runs at once would each send the lines that the other has not yet written down. */
const lockFolder = (folder: string) =>
  enterFolder(folder).catch((error: NodeJS.ErrnoException) => {
    if (isAddressInUse(error)) throw new CommandError(`Another import is using ${folder}`, EXIT.conflict);
    throw new CommandError(`Cannot keep a journal in ${folder} (${error.code}). Give --journal`);
  });

export async function runImport(flags: ImportFlags, given: string): Promise<void> {
  // Resolved now, because locking the journal's folder changes the working directory.
  const path = given === '-' ? given : resolve(given);
  const size = await sizeOf(path);
  if (size === undefined && !flags.journal) {
    throw new CommandError('To import from a pipe, give --journal and a folder in which to note what was sent');
  }
  const folder = resolve(flags.journal || `${path}.sendwell`);
  const client = connect(flags, RETRIES);
  const { project_id } = await client.usage.get({ maxRetries: 2 });
  const lock = await lockFolder(folder);

  let bytesRead = 0;
  async function* counted() {
    for await (const chunk of chunksOf(path)) {
      bytesRead += chunk.length;
      yield chunk;
    }
  }
  const progress = startProgress(() => progressLine(size && bytesRead / size, importer.tally));
  const importer = new Importer(client, new Journal(folder, project_id, flags.label), (line, problem) => {
    progress.clear();
    if (flags.json) process.stderr.write(`${toJson({ line, problem })}\n`);
    else warn(`${given}:${line}: ${problem}`);
  });
  try {
    await importer.run(linesOf(counted()), flags.inDoubt);
  } finally {
    progress.stop();
    show(flags, importer.tally, (tally) => print(describeTally(tally)));
    await lock.close();
  }
  if (importer.tally.rejected === 0) return;
  process.exitCode = EXIT.failed;
  if (!flags.json) warn('Fix those lines and run the same command again. What was accepted is not sent twice.');
}
