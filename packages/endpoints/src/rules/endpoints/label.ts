import type { EndpointLabel } from '@sendwell/core/requests/directory';
import type { Endpoint } from './model.ts';

export type Labelled = Pick<Endpoint, 'id' | 'tenant' | 'key' | 'name' | 'url'>;

export const labelOf = ({ id, tenant, key, name, url }: Labelled): EndpointLabel => ({
  id,
  tenant: tenant || null,
  key,
  name,
  host: new URL(url).host,
});
