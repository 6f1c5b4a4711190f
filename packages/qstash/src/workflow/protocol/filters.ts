import * as field from '@sendwell/core/fields';
import { isId } from '@sendwell/core/ids';
import { z } from 'zod';
import { anyListed, anyOf, commonFilters, hostAndPath, once, texts } from '../../protocol/filters.ts';
import { FAILURE_STATES, RUN_PREFIX, type RunState } from './model.ts';

export const STATE_NAMES = {
  running: 'RUN_STARTED',
  succeeded: 'RUN_SUCCESS',
  failed: 'RUN_FAILED',
  cancelled: 'RUN_CANCELED',
} as const satisfies Record<RunState, string>;

const stateByName = new Map(Object.entries(STATE_NAMES).map(([state, name]) => [name, state as RunState]));
const stateName = field.word(Object.values(STATE_NAMES) as [(typeof STATE_NAMES)[RunState]]);

const { fromDate, toDate, label, callerIp, flowControlKey, url } = commonFilters;
const names = anyOf(field.key);

const runFilters = {
  fromDate,
  toDate,
  label,
  callerIp,
  flowControlKey,
  workflowUrl: url,
  workflowRunId: names,
  workflowCreatedAt: fromDate,
  count: once(field.integerText(1, 1000)),
  cursor: once(z.string().refine((id) => isId(RUN_PREFIX, id), 'Must be the cursor of an earlier page')),
};

export const runCancelFilter = z.strictObject({
  ...runFilters,
  ...hostAndPath,
  workflowRunIds: names,
  workflowUrlExactMatch: once(field.word(['true', 'false'])),
});

export const runLogFilter = z.strictObject({
  ...runFilters,
  ...hostAndPath,
  groupBy: once(z.literal('workflowRunId')),
  state: anyListed(stateName.transform((name) => stateByName.get(name)!)),
  messageId: texts,
});

export const runDlqFilter = z.strictObject({
  ...runFilters,
  url,
  source: once(z.literal('workflow')),
  dlqIds: texts,
  responseStatus: anyListed(field.integerText(0, 999)),
  failureFunctionState: anyListed(field.word(FAILURE_STATES)),
});

/** What selects runs, whichever route it came through. */
export type RunFilter = z.output<typeof runCancelFilter> &
  z.output<typeof runLogFilter> &
  z.output<typeof runDlqFilter>;
