/** Null is no limit. */
export interface Plan {
  monthly_requests: number | null;
  max_schedules: number | null;
  history_retention_days: number;
}

export interface PlanInput {
  monthly_requests?: number | null;
  max_schedules?: number | null;
  history_retention_days?: number | null;
}

export interface ProjectInput {
  name: string;
  plan?: PlanInput | null;
}

export interface ProjectPatch {
  name?: string | null;
  /** An omitted limit is kept, and null clears one. */
  plan?: PlanInput | null;
}

export interface Project {
  id: string;
  name: string;
  plan: Plan;
  created_at: string;
}

export interface ApiKeyInput {
  name?: string | null;
}

export interface ApiKey {
  id: string;
  name: string | null;
  last_four: string;
  created_at: string;
  revoked_at: string | null;
}

interface ShownOnce {
  /** Null if the first answer was lost and this one comes from a retry. Then create another key. */
  api_key: string | null;
}

export interface CreatedProject extends Project, ShownOnce {}

export interface CreatedApiKey extends ApiKey, ShownOnce {}

export interface SecretPair {
  current: string;
  /** The replaced secret, for 24 hours after a rotation. */
  previous: string | null;
}

/** The pair that signs deliveries, and under `assertion` the pair that signs jobs. */
export interface SigningSecrets extends SecretPair {
  assertion: SecretPair;
}

export interface RotationInput {
  /** Default `webhook`. */
  secret?: 'webhook' | 'assertion' | null;
}

export interface Usage {
  project_id: string;
  plan: Plan;
  period_start: string;
  resets_at: string;
  monthly_requests: { used: number; limit: number | null };
  schedules: { used: number; limit: number | null };
}
