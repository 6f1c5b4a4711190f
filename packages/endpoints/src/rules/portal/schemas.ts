// What a tenant may give and see in the portal. Each view lists its fields, so a field that is added to the operator's
// objects never shows here by accident.
import { ID_PREFIX } from '@sendwell/core/delivery/model';
import * as field from '@sendwell/core/fields';
import { paging } from '@sendwell/core/paging';
import { statsFilter } from '@sendwell/core/projects/stats';
import { filterFields } from '@sendwell/core/requests/filter';
import { enqueuedRequest, requestDetail, requestSummary } from '@sendwell/core/requests/objects';
import { DAY } from '@sendwell/core/time';
import { z } from 'zod';
import { endpointFilter } from '../endpoints/schemas.ts';
import { eventFilter, listedEvent, publishedEvent } from '../events/schemas.ts';

const ORIGIN = 'Must be an origin such as https://app.example.com, or https://*.example.com';

/** It goes into a Content-Security-Policy header, so it may hold nothing else. */
const frameOrigin = z
  .string()
  .trim()
  .toLowerCase()
  .max(300, ORIGIN)
  .regex(/^https?:\/\/(\*\.)?[a-z\d-]+(\.[a-z\d-]+)*(:\d{1,5})?\/?$/, ORIGIN)
  .transform((origin) => origin.replace(/\/$/, ''));

export const portalSettingsInput = z.strictObject({
  frame_origins: z.array(frameOrigin).max(20, 'At most 20').describe('The origins that may show the portal in a frame'),
});

export const portalSettingsObject = z.object({ frame_origins: z.array(z.string()) }).meta({ model: 'PortalSettings' });

export const portalLinkInput = z.strictObject({
  expires_in: field.duration
    .refine((ms) => ms > 0 && ms <= 30 * DAY, 'Must be more than 0, and at most 30 days')
    .nullish()
    .describe('Seconds, or text such as 12h or 7d. Default 1h'),
  read_only: z.boolean().nullish().describe('It can change nothing, and shows no signing secret'),
});

export const portalLinkObject = z
  .object({
    id: z.string().describe('The audit names it as link_id'),
    url: z.string(),
    expires_at: field.timestamp,
    read_only: z.boolean(),
  })
  .meta({ model: 'PortalLink' });

export const endedLinks = z.object({ count: z.int().describe('How many links were ended') });

export const portalSession = z.object({ read_only: z.boolean() });

export const portalEndpointFilter = endpointFilter.omit({ tenant: true, q: true });
export const portalEventFilter = eventFilter.omit({ tenant: true, source_id: true });

export const portalRequestFilter = filterFields
  .pick({ status: true, endpoint_id: true, event_type: true, created_after: true, created_before: true })
  .extend(paging(ID_PREFIX.request));

export const portalStatsFilter = statsFilter.omit({ tenant: true, group_by: true });

export const portalEvent = publishedEvent.omit({ tenant: true });
export const portalListedEvent = listedEvent.omit({ tenant: true, source_id: true, metadata: true });
export const portalEnqueued = enqueuedRequest.pick({ id: true, status: true });

export const portalRequest = requestSummary.pick({
  id: true,
  event_id: true,
  event_type: true,
  test: true,
  endpoint_id: true,
  url: true,
  status: true,
  attempt_count: true,
  response_status: true,
  error_message: true,
  replayed_from_request_id: true,
  replayed: true,
  created_at: true,
  completed_at: true,
});

export const portalEventDetail = portalEvent.extend({ requests: z.array(portalRequest) });

export const portalRequestDetail = portalRequest
  .extend(requestDetail.pick({ attempts: true, next_attempt_at: true, replays: true }).shape)
  .extend({ waiting: z.object({ message: z.string(), until: field.timestamp.nullable() }).nullable() });

export type PortalRequest = z.output<typeof portalRequest>;
export type PortalRequestDetail = z.output<typeof portalRequestDetail>;
