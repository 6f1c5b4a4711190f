import type * as api from '../generated/api.ts';

export type AlertSettings = api.GetAlertsResponse;
export type AlertSettingsInput = api.PutAlertsBody;
export type SentAlert = api.TestAlertsResponse;
