import type * as api from '../generated/api.ts';
import type { Paging } from './common.ts';
import type { With } from './derive.ts';

export type EndpointInput = api.CreateEndpointBody;
export type EndpointPatch = api.UpdateEndpointBody;
export type EndpointFilter = With<api.ListEndpointsQuery, Paging>;
export type Endpoint = api.UpdateEndpointResponse;
export type EndpointStatus = Endpoint['status'];

/** An endpoint with the secret that signs its requests. */
export type CreatedEndpoint = api.CreateEndpointResponse;

/** An endpoint with its backlog. */
export type EndpointDetail = api.GetEndpointResponse;
export type EndpointSecrets = api.GetEndpointSecretResponse;
export type PortalLink = api.CreatePortalLinkResponse;
export type PortalSettings = api.GetPortalSettingsResponse;
export type PortalLinkInput = api.CreatePortalLinkBody;
export type EndedLinks = api.EndPortalLinksResponse;
export type RecoveryInput = api.RecoverEndpointBody;
export type Recovery = api.RecoverEndpointResponse;
export type Erasure = api.EraseTenantResponse;
