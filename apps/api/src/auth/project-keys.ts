import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { findProjectByKey } from '@sendwell/store/projects/api-keys';
import { toProject } from '@sendwell/store/projects/projects';
import type { Sql } from '@sendwell/store/sql';
import { LRUCache } from 'lru-cache';
import { bearerToken } from './bearer.ts';

/** Counted from before the read, so that a revoked key stops within the promised 5 seconds. */
const TRUST_MS = 2000;

/** Finds the project that a caller's API key opens. */
export class ProjectKeys {
  readonly #sql: Sql;
  readonly #retentionDays: number;
  readonly #projects = new LRUCache<string, Promise<Project>>({ max: 10_000, ttl: TRUST_MS, ttlResolution: 100 });

  constructor(sql: Sql, retentionDays: number) {
    this.#sql = sql;
    this.#retentionDays = retentionDays;
  }

  authenticate(req: IncomingMessage): Promise<Project> {
    const key = bearerToken(req);
    if (!key) return Promise.reject(new ApiError('unauthorized', 'Send an API key as "Authorization: Bearer <key>"'));
    let project = this.#projects.get(key);
    if (!project) {
      project = this.#read(key);
      this.#projects.set(key, project);
      project.catch(() => this.#projects.delete(key));
    }
    return project;
  }

  /** Makes a change to a key or a plan count at once in this process. */
  forget(): void {
    this.#projects.clear();
  }

  async #read(key: string): Promise<Project> {
    const row = await findProjectByKey(this.#sql, key);
    if (!row) throw new ApiError('unauthorized', 'This API key is unknown or revoked');
    return toProject(row, this.#retentionDays);
  }
}
