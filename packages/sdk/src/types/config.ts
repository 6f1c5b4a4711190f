import type * as api from '../generated/api.ts';

export type ApplyInput = api.ApplyConfigBody;
export type Config = ApplyInput['config'];
export type ApplyResult = api.ApplyConfigResponse;
export type ConfigChange = ApplyResult['changes'][number];
