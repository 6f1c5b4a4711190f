import type * as api from '../generated/api.ts';
import type { Paging } from './common.ts';
import type { Field, With } from './derive.ts';

export type Project = api.GetProjectResponse;
export type ProjectInput = api.CreateProjectBody;
export type ProjectPatch = api.UpdateProjectBody;
export type CreatedProject = api.CreateProjectResponse;

/** Null is no limit. */
export type Plan = Project['plan'];
export type PlanInput = Field<ProjectInput, 'plan'>;
export type Usage = api.GetUsageResponse;

export type ApiKey = api.ListApiKeysResponse['items'][number];
export type Scope = ApiKey['scopes'][number];
export type ApiKeyInput = api.CreateApiKeyBody;
export type CreatedApiKey = api.CreateApiKeyResponse;

export type AuditEntry = api.ListAuditEntriesResponse['items'][number];
export type AuditFilter = Omit<api.ListAuditEntriesQuery, keyof Paging>;

/** The pair that signs deliveries, and under `assertion` the pair that signs jobs. */
export type SigningSecrets = api.GetSigningSecretsResponse;
export type SecretPair = SigningSecrets['assertion'];
export type RotationInput = api.RotateSigningSecretBody;
export type StatsFilter = With<api.ListStatsQuery, Paging>;
export type Stat = api.ListStatsResponse['items'][number];
