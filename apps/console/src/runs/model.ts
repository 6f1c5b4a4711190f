import type { Waiting } from '@sendwell/core/delivery/waiting';
import { relative } from '../ui/format.ts';

export const DEAD_RUNS = '/qstash/workflows/dlq';

/** By the API's word for it. */
export const REPLAY_FROM = { resume: 'From the failed step', restart: 'From the start' };

/** The other one of a failed run and its replay. */
interface ReplayLink {
  id: string;
  is_resume: boolean;
}

export const describeReplay = ({ is_resume }: ReplayLink) =>
  REPLAY_FROM[is_resume ? 'resume' : 'restart'].toLowerCase();

/** What an unfinished step waits for. */
export interface Task {
  step: number;
  type: 'run' | 'call' | 'callback' | 'wait' | 'webhook' | 'invoke';
  event_id?: string;
  until?: string;
  child_id?: string;
  /** Why its delivery has not started, and that delivery's queue. */
  waiting?: Waiting | null;
  queue?: string;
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
  replay?: ReplayLink;
  replay_of?: ReplayLink;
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
  /** The id of each step's delivery, by the step's number. */
  deliveries: Record<number, string | null>;
  log: {
    steps: { type: string; steps: StepLog[] }[];
    workflowRunResponse?: string;
    failureFunction?: { state: string; messageId: string; responseBody?: string; errors: { error: string }[] };
  };
}

const ahead = (at: string | null | undefined) =>
  at && Date.parse(at) > Date.now() ? relative(Date.parse(at), Date.now()) : undefined;

export function describeTask({ type, event_id, until, waiting }: Task): string {
  const ends = ahead(waiting?.until);
  if (waiting?.reason === 'scheduled') return `Sleeps, and goes on ${ends ?? 'now'}`;
  if (waiting?.reason === 'retry') return `An attempt failed, and the next is due ${ends ?? 'now'}`;
  if (waiting) return waiting.message + (ends ? `. That ends ${ends}` : '');
  const timeout = ahead(until) ? `, and times out ${ahead(until)}` : '';
  return {
    run: 'Your app is running this step',
    call: 'Waits for the response to its call',
    callback: "Your app is taking the call's response",
    wait: `Waits for the event ${event_id}${timeout}`,
    webhook: `Waits for a call to its webhook${timeout}`,
    invoke: 'Waits for its child run',
  }[type];
}
