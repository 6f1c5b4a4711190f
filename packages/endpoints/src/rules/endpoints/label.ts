import type { Endpoint } from './model.ts';

export type Labelled = Pick<Endpoint, 'id' | 'tenant' | 'key' | 'name' | 'url'>;

/** How alerts and logs name an endpoint. The rest of its URL may be a secret. */
export const labelOf = ({ id, tenant, key, name, url }: Labelled) => ({
  id,
  tenant: tenant || null,
  key,
  name,
  host: new URL(url).host,
});

export type EndpointLabel = ReturnType<typeof labelOf>;
