import { relative } from '../ui/format.ts';

/** What an unfinished step waits for. */
export interface Task {
  step: number;
  type: 'run' | 'call' | 'callback' | 'wait' | 'webhook' | 'invoke';
  event_id?: string;
  until?: string;
  child_id?: string;
}

export interface RunSummary {
  id: string;
  name: string;
  url: string;
  status: string;
  in_dlq: boolean;
  labels: string[];
  steps: number;
  failure?: string;
  parent_id?: string;
  successor_id?: string;
  waits_for: Task[];
  created_at: string;
  finished_at: string | null;
}

/** The part of Upstash's log of a step that is shown. A step that has not begun has neither id nor type. */
export interface StepLog {
  stepId?: number;
  stepName?: string;
  stepType?: string;
  state: string;
  createdAt?: number;
  out?: string;
  callUrl?: string;
  callResponseStatus?: number;
  waitTimeout?: boolean;
  invokedWorkflowRunId?: string;
  errors?: { error: string; body: string }[];
}

export interface Run extends RunSummary {
  log: {
    steps: { type: string; steps: StepLog[] }[];
    workflowRunResponse?: string;
    failureFunction?: { state: string };
  };
}

export function describeTask({ type, event_id, until }: Task): string {
  const when = until && Date.parse(until) > Date.now() ? relative(Date.parse(until), Date.now()) : undefined;
  const timeout = when ? `, and times out ${when}` : '';
  return {
    run: when ? `Sleeps, and goes on ${when}` : 'Waits for the endpoint',
    call: 'Waits for the response to its call',
    callback: "Waits for the endpoint to take the call's response",
    wait: `Waits for the event ${event_id}${timeout}`,
    webhook: `Waits for a call to its webhook${timeout}`,
    invoke: 'Waits for its child run',
  }[type];
}
