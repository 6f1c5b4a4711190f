import type { CallOptions } from '../transport.ts';
import type { PortalLink, PortalSettings } from '../types/endpoints.ts';
import { Resource, route } from './resource.ts';

export class Portal extends Resource {
  /** Whoever has the link acts as that tenant for an hour, so make one each time your own page is opened. */
  async link(tenant: string, options?: CallOptions): Promise<PortalLink> {
    return this.post(route`/tenants/${tenant}/portal`, 'harmless', {}, options);
  }

  async get(options?: CallOptions): Promise<PortalSettings> {
    return this.read('/portal', options);
  }

  /** Replaces the origins that may show the portal in a frame. */
  async set(json: PortalSettings, options?: CallOptions): Promise<PortalSettings> {
    return this.put('/portal', json, options);
  }
}
