import type { Delivery } from '@sendwell/core/delivery/model';
import type { ReplayRules } from '@sendwell/http/context';
import type { Sql } from '@sendwell/store/db/sql';
import type { MessageDetails } from '../protocol/deliveries.ts';
import { queueSetupOfRow } from '../protocol/flow.ts';
import { takeFromDlq } from './dlq.ts';
import { setUpQueuesIn } from './queue-setup.ts';

/** A message that is replayed through /v1 leaves the dead-letter queue, so that a retry through /v2 does not repeat it. */
export const messageReplayRules: ReplayRules = {
  detailsOf: (details) => ({ ...(details as MessageDetails), leftDlq: undefined }),
  async beforeInsert(sql: Sql, projectId: string, sources: Delivery[]) {
    await setUpQueuesIn(sql, projectId, sources.flatMap(queueSetupOfRow));
    await takeFromDlq(
      sql,
      projectId,
      sources.map((source) => source.id),
    );
  },
};
