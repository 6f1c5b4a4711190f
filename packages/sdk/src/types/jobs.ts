/** Why a job may act for its user. */
export type Authority =
  | { kind: 'request'; user_id: string; request_id: string }
  | { kind: 'resource'; user_id: string; resource_kind: string; resource_id: string }
  | { kind: 'cron'; user_id: string; cron_job_name: string };

/** The claims of the `Sendwell-Assertion` token. */
export interface AssertionClaims {
  sub: string;
  aud: string;
  job_id: string;
  attempt: number;
  original_request_id: string;
  authority: Authority;
  method: string;
  path: string;
  body_sha256: string;
  iat: number;
  exp: number;
}
