import { existsSync, readFileSync } from 'node:fs';
import type { Log } from '@sendwell/runtime/log';

/** Only Linux has this file. Elsewhere the slots stay as configured, and a shortage is handled as a local fault. */
const LIMITS_FILE = '/proc/self/limits';
/** For Postgres, Redis, metrics and Node itself. */
const RESERVED_FILES = 100;
/** Each slot may hold one connection in use, and the pool as many idle ones again. */
const FILES_PER_SLOT = 2;

function openFileLimit(): number {
  const limits = existsSync(LIMITS_FILE) ? readFileSync(LIMITS_FILE, 'utf8') : '';
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity);
}

/** The configured number of slots, lowered if the process may not open enough files for them. */
export function slotsWithinFileLimit(configured: number, log: Log, limit = openFileLimit()): number {
  const slots = Math.max(1, Math.min(configured, Math.floor((limit - RESERVED_FILES) / FILES_PER_SLOT)));
  if (slots < configured) {
    const fields = { slots, configured, limit, needed: configured * FILES_PER_SLOT + RESERVED_FILES };
    log.warn(fields, 'The limit on open files is too low for SENDWELL_SLOTS, so fewer slots are used. Raise ulimit -n');
  }
  return slots;
}
