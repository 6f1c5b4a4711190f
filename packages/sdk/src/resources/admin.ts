import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Deleted, Paging } from '../types/common.ts';
import type {
  ApiKey,
  ApiKeyInput,
  CreatedApiKey,
  CreatedProject,
  Project,
  ProjectInput,
  ProjectPatch,
} from '../types/projects.ts';
import { Resource, route } from './resource.ts';

export class Projects extends Resource {
  /** The response holds its first API key, which is shown only once. */
  async create(project: ProjectInput, options?: CreateOptions): Promise<CreatedProject> {
    return this.post('/admin/projects', 'key', project, options);
  }

  list(paging?: Paging, options?: CallOptions): List<Project> {
    return listOf(this.transport, '/admin/projects', paging, options);
  }

  async get(id: string, options?: CallOptions): Promise<Project> {
    return this.read(route`/admin/projects/${id}`, options);
  }

  async update(id: string, json: ProjectPatch, options?: CallOptions): Promise<Project> {
    return this.patch(route`/admin/projects/${id}`, json, options);
  }

  /** Deletes its keys, its waiting work and its history too. */
  async delete(id: string, options?: CallOptions): Promise<Deleted> {
    return this.remove(route`/admin/projects/${id}`, options);
  }
}

export class ApiKeys extends Resource {
  async create(projectId: string, key: ApiKeyInput = {}, options?: CreateOptions): Promise<CreatedApiKey> {
    return this.post(route`/admin/projects/${projectId}/keys`, 'key', key, options);
  }

  list(projectId: string, paging?: Paging, options?: CallOptions): List<ApiKey> {
    return listOf(this.transport, route`/admin/projects/${projectId}/keys`, paging, options);
  }

  /** The key stops working everywhere within 5 seconds. */
  async revoke(projectId: string, keyId: string, options?: CallOptions): Promise<ApiKey> {
    const path = route`/admin/projects/${projectId}/keys/${keyId}`;
    return this.transport.call({ method: 'DELETE', path, repeat: 'harmless' }, options);
  }
}
