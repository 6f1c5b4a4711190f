import { EXPIRED } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import type { Engine } from '@sendwell/http/add-on';
import type { Task } from '@sendwell/runtime/tasks';
import { claimExpired } from '@sendwell/store/engine/claim-to-end';
import { isWithin, type PendingWorkProbe } from './pending-work.ts';

/** Fails waiting work whose `expires_at` has passed. */
export const expirerTask = ({ sql, endWork }: Engine, pending: PendingWorkProbe): Task => ({
  name: 'expirer',
  everyMs: SECOND,
  run: async () =>
    isWithin((await pending()).expiry_in_ms, 0) &&
    (await endWork((claimant) => claimExpired(sql, claimant), EXPIRED)) > 0,
});
