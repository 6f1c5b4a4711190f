import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Paging } from '../types/common.ts';
import type {
  AuditEntry,
  AuditFilter,
  RotationInput,
  SigningSecrets,
  Usage,
  Stat,
  StatsFilter,
} from '../types/projects.ts';
import { Resource } from './resource.ts';

export class ProjectSecrets extends Resource {
  async get(options?: CallOptions): Promise<SigningSecrets> {
    return this.read('/signing-secrets', options);
  }

  /** The old secret goes on signing for 24 hours. */
  async rotate(input: RotationInput = {}, options?: CreateOptions): Promise<SigningSecrets> {
    return this.post('/signing-secrets/rotate', 'key', input, options);
  }
}

export class ProjectUsage extends Resource {
  /** This month's use, against the plan. */
  async get(options?: CallOptions): Promise<Usage> {
    return this.read('/usage', options);
  }
}

export class Audit extends Resource {
  /** Who changed what or read which payload, newest first. */
  list(filter?: AuditFilter & Paging, options?: CallOptions): List<AuditEntry> {
    return listOf(this.transport, '/audit', filter, options);
  }
}

export class Stats extends Resource {
  /** Oldest first. A step in which nothing happened has no item. */
  list(filter?: StatsFilter, options?: CallOptions): List<Stat> {
    return listOf(this.transport, '/stats', filter, options);
  }
}
