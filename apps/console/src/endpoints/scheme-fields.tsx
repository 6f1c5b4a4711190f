import { useState } from 'preact/hooks';
import { JsonField, Select } from '../ui/fields.tsx';

export const SCHEME_LABELS: Record<string, string> = {
  stripe: 'Stripe',
  github: 'GitHub',
  shopify: 'Shopify',
  slack: 'Slack',
  paddle: 'Paddle',
  linear: 'Linear',
  meta: 'Meta',
  zoom: 'Zoom',
  twilio: 'Twilio',
  gitlab: 'GitLab',
  'standard-webhooks': 'Standard Webhooks',
};

type Scheme = string | Record<string, string>;

export const describeScheme = (scheme: Scheme) =>
  typeof scheme === 'string' ? (SCHEME_LABELS[scheme] ?? 'None') : `A scheme of its own, in ${scheme.header}`;

const CUSTOM = 'custom';

/** A scheme by its name, or described in JSON. `first` holds the choices that stand before the names. */
export function SchemeFields({
  name,
  stored,
  first,
}: {
  name: string;
  stored?: Scheme;
  first?: Record<string, string>;
}) {
  const options = { ...first, ...SCHEME_LABELS, [CUSTOM]: 'Another, described below' };
  const initial = typeof stored === 'object' ? CUSTOM : stored;
  const [isCustom, setCustom] = useState(initial === CUSTOM);
  return (
    <>
      <Select
        name={isCustom ? undefined : name}
        label="Scheme"
        options={options}
        initial={initial}
        onChange={(value) => setCustom(value === CUSTOM)}
      />
      {isCustom && (
        <JsonField
          name={name}
          label="The scheme, as JSON"
          rows={3}
          stored={typeof stored === 'object' ? stored : undefined}
          placeholder='{"header": "X-Acme-Signature", "value": "sha256={signature}"}'
          required
        />
      )}
    </>
  );
}
