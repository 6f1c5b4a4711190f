import type { CallOptions } from '../transport.ts';
import type { EndedLinks, Erasure, PortalLink, PortalLinkInput, PortalSettings } from '../types/endpoints.ts';
import { Resource, route } from './resource.ts';

export class Portal extends Resource {
  /** Whoever has the link acts as that tenant, by default for an hour. Make one each time your own page is opened. */
  async link(tenant: string, given: PortalLinkInput & CallOptions = {}): Promise<PortalLink> {
    const { expires_in, read_only, ...options } = given;
    return this.post(route`/tenants/${tenant}/portal`, 'harmless', { expires_in, read_only }, options);
  }

  /** Ends all of a tenant's links. */
  async endLinks(tenant: string, options?: CallOptions): Promise<EndedLinks> {
    return this.transport.call(
      { method: 'DELETE', path: route`/tenants/${tenant}/portal`, repeat: 'harmless' },
      options,
    );
  }

  async get(options?: CallOptions): Promise<PortalSettings> {
    return this.read('/portal', options);
  }

  /** Replaces the origins that may show the portal in a frame. */
  async set(json: PortalSettings, options?: CallOptions): Promise<PortalSettings> {
    return this.put('/portal', json, options);
  }
}

export class Tenants extends Resource {
  /** Erases a tenant's endpoints, links, events and deliveries. It cannot be undone. */
  async erase(tenant: string, options?: CallOptions): Promise<Erasure> {
    return this.long({ method: 'DELETE', path: route`/tenants/${tenant}`, repeat: 'harmless' }, options);
  }
}
