import { REDACTED } from '@sendwell/core/delivery/excerpt';
import * as field from '@sendwell/core/fields';
import { isId } from '@sendwell/core/ids';
import { paging } from '@sendwell/core/paging';
import { collecting } from '@sendwell/core/problems';
import { rotateSecret } from '@sendwell/core/signing';
import { iso, isoOrNull } from '@sendwell/core/time';
import { z } from 'zod';
import { SCHEME_NAMES, schemeObject, schemeOf, schemeSecret, secretProblem } from '../signatures/scheme.ts';
import { newToken, type Source, SOURCE_PREFIX, type SourceCredentials } from './model.ts';

export const sourceInput = z
  .strictObject({
    key: field.key
      .refine((key) => !isId(SOURCE_PREFIX, key), "Must not look like a source's id")
      .describe('Your own unique name for it. Creating a source with an existing key updates that source'),
    name: field.text(512).nullish(),
    scheme: schemeOf([...SCHEME_NAMES, 'none']).describe(
      "A provider's name, or a description. With none, whoever has the URL is believed",
    ),
    secret: schemeSecret
      .nullish()
      .describe("The provider's. After a change, the old one is accepted for 24 more hours"),
    verify_token: field.text(256).nullish().describe("For Meta's handshake. By default one is made"),
  })
  .meta({ model: 'SourceInput' });

export const sourcePatch = sourceInput.partial();

export const sourceFilter = z.strictObject(paging(SOURCE_PREFIX));

export const sourceObject = z
  .object({
    id: z.string(),
    key: z.string(),
    name: z.string().nullable(),
    url: z.string().nullable().describe('Give this to the provider. Null for a key without the scope manage'),
    scheme: schemeObject,
    status: z.enum(['active', 'paused']),
    refused_count: z.int().describe('Calls that failed verification. It may be a second behind'),
    last_refusal: z.string().nullable().describe('Why the latest of those was refused'),
    last_refused_at: field.timestamp.nullable(),
    created_at: field.timestamp,
    updated_at: field.timestamp,
  })
  .meta({ model: 'Source' });

export const sourceSecrets = z
  .object({
    id: z.string(),
    current: z.string().nullable(),
    previous: z.string().nullable(),
    verify_token: z.string(),
  })
  .meta({ model: 'SourceSecrets' });

export type SourcePatch = z.output<typeof sourcePatch>;
export type SourceObject = z.output<typeof sourceObject>;

/** Those of a new source, or `stored` with the patch applied. */
export const credentialsFrom = (patch: SourcePatch, stored: SourceCredentials | undefined, now: number) =>
  collecting((report): SourceCredentials => {
    const scheme = patch.scheme ?? stored!.scheme;
    const given = patch.secret === REDACTED ? undefined : patch.secret;
    const before = scheme !== 'none' && stored?.secret.current ? stored.secret : undefined;
    const current = (given === undefined ? before?.current : given) ?? '';
    const problem =
      scheme === 'none'
        ? current && 'The scheme none checks no secret, so leave it out'
        : current
          ? secretProblem(scheme, current)
          : 'Required, unless the scheme is none';
    if (problem) report('secret', problem);
    const changed = before ? rotateSecret(before, now, current) : { current, previous: null, rotatedAt: 0 };
    return {
      token: stored?.token ?? newToken(),
      scheme,
      secret: current === before?.current ? before : changed,
      verify_token: patch.verify_token ?? stored?.verify_token ?? newToken(),
    };
  });

/** `baseUrl` is left out for a caller who may not see the URL. */
export const viewSource = (source: Source, { token, scheme }: SourceCredentials, baseUrl?: string): SourceObject => ({
  id: source.id,
  key: source.key,
  name: source.name,
  url: baseUrl ? `${baseUrl}/in/${token}` : null,
  scheme: scheme as SourceObject['scheme'],
  status: source.paused ? 'paused' : 'active',
  refused_count: Number(source.refused_count),
  last_refusal: source.last_refusal,
  last_refused_at: isoOrNull(source.last_refused_at),
  created_at: iso(source.created_at),
  updated_at: iso(source.updated_at),
});
