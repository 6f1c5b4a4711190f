import { describeError } from '@sendwell/core/errors';
import pg from 'pg';

/** Postgres could not be reached, or was too busy to answer. A write that fails with this may still have committed. */
export class StoreUnavailable extends Error {
  override name = 'StoreUnavailable';

  constructor(cause: unknown) {
    super(`Postgres is unavailable: ${describeError(cause).message}`, { cause });
  }
}

/** The SQLSTATE of a missing privilege. */
export const NOT_ALLOWED = '42501';

// Classes of SQLSTATE: connection, transaction state, authorisation, catalogue, resources, lock, operator, system.
// 25P02 only says that an earlier statement of the transaction failed.
const OUTAGE_STATE = /^(08|25(?!P02)|28|3D|53|55|57|58)/;

/** Whether the server refused this statement for what it holds, and the connection is still sound. */
export const isStatementError = (error: unknown): error is pg.DatabaseError =>
  error instanceof pg.DatabaseError && !OUTAGE_STATE.test(error.code ?? '08');

export const violates = (error: unknown, constraint: string) =>
  isStatementError(error) && error.constraint === constraint;

export const isDeadlock = (error: unknown) => isStatementError(error) && error.code === '40P01';

/** The transaction called `abort_as_stale()`. */
export const isStale = (error: unknown) => isStatementError(error) && error.code === 'SW001';

export const isLockTimeout = (error: unknown) =>
  error instanceof StoreUnavailable && describeError(error.cause).code === '55P03';

/** The statement met a row just as retention moved it to another partition. */
export const metMovedRow = (error: unknown) => isStatementError(error) && error.code === '40001';
