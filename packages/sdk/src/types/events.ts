import type * as api from '../generated/api.ts';
import type { Paging } from './common.ts';
import type { With } from './derive.ts';

export type EventInput = api.CreateEventBody;
export type PublishedEvent = api.CreateEventResponse;
export type EventFilter = With<api.ListEventsQuery, Paging>;
export type EventSummary = api.ListEventsResponse['items'][number];
export type EventDetail = api.GetEventResponse;
export type EventTypeInput = api.PutEventTypeBody;
export type EventType = api.GetEventTypeResponse;
export type DeletedEventType = api.DeleteEventTypeResponse;
export type EventPayload = api.GetEventPayloadResponse;
export type SourceInput = api.CreateSourceBody;
export type SourcePatch = api.UpdateSourceBody;
export type Source = api.GetSourceResponse;
export type SourceSecrets = api.GetSourceSecretResponse;
