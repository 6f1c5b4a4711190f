// The SDK fetches a journal that was too large to send. Each step of a parallel group does so at the same moment.
import { finished } from 'node:stream/promises';
import { notFound } from '@sendwell/core/errors';
import { CONTENT_SCOPES, NOTIFY_SCOPES, requireScope } from '@sendwell/core/projects/scopes';
import type { ApiContext } from '@sendwell/http/context';
import { KeyedMutex } from '@sendwell/runtime/keyed-mutex';
import type { Request } from 'express';
import type { Call, Route } from '../../routes/route.ts';
import { journalItem, journalJson } from '../protocol/bodies.ts';
import { JOURNAL_ROLES, type Run } from '../protocol/model.ts';
import { isUnderWay } from '../store/claims.ts';
import { entryPieces, type Piece, PIECE_BYTES, readEntries } from '../store/entries.ts';
import { readRunsByName } from '../store/runs.ts';

const FETCHES_AT_ONCE = 4;
const JOURNAL = { roles: JOURNAL_ROLES };

export function journalRoutes({ store: { db, keyring } }: ApiContext): Route[] {
  const lines = new KeyedMutex();
  let fetches = 0;

  /** A wait for memory ends in a 503, which costs the step an attempt. This one holds nothing, and so needs no limit. */
  function waitForTurn({ project, req }: Call): Promise<void> {
    const answered = finished((req as Request).res!).catch(() => {});
    return new Promise((begin) => {
      void lines.run(`${project.id} ${fetches++ % FETCHES_AT_ONCE}`, () => {
        begin();
        return answered;
      });
    });
  }

  async function* stream(run: Run, pieces: Piece[]) {
    for (const piece of pieces) {
      for (const entry of await readEntries(db, keyring, run, JOURNAL, piece)) yield journalItem(entry);
    }
  }

  async function fetchJournal(call: Call) {
    const { project, scopes, reserve } = call;
    await waitForTurn(call);
    const [run] = await readRunsByName(db, project.id, [call.param]);
    const { predecessor, webhooks } = run?.data ?? {};
    if (run?.state !== 'running' || (predecessor && (await isUnderWay(db, project.id, predecessor.claims))))
      throw notFound('running workflow run');
    // The journal holds the secrets of the run's webhooks.
    if (webhooks) requireScope(scopes, NOTIFY_SCOPES);
    if (run.data.journalBytes <= PIECE_BYTES) {
      await reserve(run.data.journalBytes);
      return { status: 200, json: journalJson(await readEntries(db, keyring, run, JOURNAL)) };
    }
    const pieces = await entryPieces(db, run, JOURNAL);
    await reserve(Math.max(0, ...pieces.map((piece) => piece.bytes)));
    return stream(run, pieces);
  }

  return [
    { method: 'GET', path: 'workflows/runs/*name', scope: CONTENT_SCOPES, showsContent: true, handle: fetchJournal },
  ];
}
