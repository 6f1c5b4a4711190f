import { defineAlert } from '@sendwell/core/alerts/definition';
import { endpointPhrase } from '@sendwell/core/alerts/text';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { z } from 'zod';

const text = z.string();

export const ENDPOINT_ALERTS = {
  'endpoint.disabled': defineAlert({
    facts: z.object({ endpoint_id: text, name: text.nullable(), tenant: text.nullable(), reason: text }),
    origin: ({ endpoint_id }) => laneOfEndpoint(endpoint_id),
    name: ({ name, endpoint_id, tenant }, quote) => endpointPhrase(name ?? endpoint_id, tenant, quote),
    sentence: ({ reason }, name, quote) => `${name} was disabled (${quote(reason)})`,
    summary: 'endpoints were disabled',
  }),
  'source.refusing': defineAlert({
    facts: z.object({ source_id: text, key: text, refused: z.int(), reason: text }),
    name: ({ key }, quote) => `the source ${quote(key)}`,
    sentence: ({ refused, reason }, name, quote) => `${name} has refused its last ${refused} calls (${quote(reason)})`,
    summary: 'sources are refusing every call',
  }),
};
