// A request may name a saved endpoint in place of a URL. An add-on keeps those, and this is all that core knows of them.
import type { Sql } from '../sql.ts';

/** What an endpoint's requests get unless they say otherwise. Null leaves Sendwell's own default. */
export interface RequestDefaults {
  max_attempts: number | null;
  timeout_ms: number | null;
  backoff_initial_ms: number | null;
  backoff_max_ms: number | null;
  keep_response: boolean;
}

/** What it takes to accept a request for an endpoint. */
export interface EndpointTarget extends RequestDefaults {
  id: string;
  /** Empty if it has none. */
  tenant: string;
  url: string;
  /** The queue and the origin of its requests. */
  lane: string;
}

/** How alerts and logs name an endpoint. The rest of its URL may be a secret. */
export interface EndpointLabel {
  id: string;
  tenant: string | null;
  key: string | null;
  name: string | null;
  host: string;
}

export const nameOfEndpoint = ({ name, key, host }: EndpointLabel) => name ?? key ?? host;

export interface Directory {
  /** The endpoints that these ids and keys name, under the names given. */
  find(sql: Sql, projectId: string, names: (string | null | undefined)[]): Promise<Map<string, EndpointTarget>>;
  /** The endpoint with this id or key or, if it has been deleted, the one that has taken its key. */
  follow(sql: Sql, projectId: string, name: string): Promise<EndpointTarget | undefined>;
  /** Gives a function that names the endpoint behind each of these origins, if there is one. */
  labels(sql: Sql, origins: string[]): Promise<(origin: string) => EndpointLabel | undefined>;
}
