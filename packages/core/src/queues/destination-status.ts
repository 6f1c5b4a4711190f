// What deliverers tell each other about a destination, which is one project's use of one origin.

export interface DestinationId {
  project_id: string;
  origin: string;
}

/** What one deliverer has seen since its last report. Times are milliseconds before now. */
export interface DestinationReport extends DestinationId {
  response_status?: number;
  response_ago?: number;
  /** Of the latest attempt that got no response. */
  error?: string;
  error_ago?: number;
  circuit?: 'opened' | 'probed' | 'closed';
}

export interface CircuitStatus extends DestinationId {
  /** Null if the circuit is closed. */
  opened_ago: number | null;
  probed_ago: number | null;
}

export interface DestinationStatus {
  response_status: number | null;
  response_at: Date | null;
  error_at: Date | null;
  held_since: Date | null;
  /** Its circuit is open, but it has no work left to probe with, so nobody knows whether it is still down. */
  is_idle?: boolean;
}

export const HEALTHS = ['untried', 'healthy', 'failing', 'held', 'idle'] as const;
export type Health = (typeof HEALTHS)[number];

/** Whether the latest attempt ended without a response. */
export const gotNoResponse = ({ response_at, error_at }: DestinationStatus) =>
  error_at !== null && (response_at === null || error_at > response_at);

/** The one definition of health that the API, the CLI and the console show. It goes by the latest attempt. */
export function healthOf(status: DestinationStatus): Health {
  const { held_since, response_status } = status;
  if (status.is_idle) return 'idle';
  if (held_since) return 'held';
  if (gotNoResponse(status)) return 'failing';
  if (response_status === null) return 'untried';
  return response_status < 300 ? 'healthy' : 'failing';
}
