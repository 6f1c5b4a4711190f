import type { Action, Policy } from '@sendwell/core/delivery/policy';
import type { Sql } from '@sendwell/store/db/sql';
import type { StepDetails } from './protocol/model.ts';
import { readRuns } from './store/runs.ts';

function advice(action: Action, role: StepDetails['role'] | undefined, name: string, dlqId: string): string {
  if (action === 'send-now')
    return 'Sending it now would time its wait out. End the wait with POST /v2/notify/:eventId';
  if (role === 'failure')
    return action === 'cancel'
      ? `Cancel its failure function with DELETE /v2/workflows/dlq/callback/${dlqId}`
      : `Run its failure function again with POST /v2/workflows/dlq/callback/${dlqId}`;
  return action === 'cancel'
    ? `Cancel the run with DELETE /v2/workflows/runs/${name}`
    : `Resume the run, once it has failed, with POST /v2/workflows/dlq/resume/${dlqId}`;
}

/** Only its run decides whether a step is sent. A caller may bring one forward, unless it is the timeout of a wait. */
export const stepRefusals = (db: Sql): Pick<Policy, 'refusal' | 'bulkSkips'> => ({
  bulkSkips: { 'send-now': `details ->> 'role' = 'timeout'` },

  async refusal(action, step) {
    const details = step?.details as StepDetails | undefined;
    if (action === 'send-now' && details?.role !== 'timeout') return undefined;
    if (!details) return `A step belongs to its workflow run. ${advice(action, undefined, ':workflowRunId', ':dlqId')}`;
    const [run] = await readRuns(db, [{ project_id: step!.project_id, id: details.run }]);
    if (!run) return 'This step belongs to a workflow run that has been deleted';
    return `This step belongs to the workflow run ${run.name}. ${advice(action, details.role, run.name, run.id)}`;
  },
});
