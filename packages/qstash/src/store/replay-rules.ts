import type { Policy } from '@sendwell/core/delivery/policy';
import { queueSetupOfRow } from '../protocol/flow.ts';
import { takeFromDlq } from './dlq.ts';
import { setUpQueuesIn } from './queue-setup.ts';

/** A message that is replayed through /v1 leaves the dead-letter queue, so that a retry through /v2 does not repeat it. */
export const messageReplayRules: Pick<Policy, 'adaptReplays' | 'beforeReplay'> = {
  adaptReplays: async (_sql, replays) =>
    replays.map(({ spec }) => ({ ...spec, details: { ...spec.details, leftDlq: undefined } })),
  async beforeReplay(sql, projectId, sources) {
    await setUpQueuesIn(sql, projectId, sources.flatMap(queueSetupOfRow));
    await takeFromDlq(
      sql,
      projectId,
      sources.map((source) => source.id),
    );
  },
};
