import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import { allows, type RequiredScope, type Scope, VISIBLE_TO } from '@sendwell/core/projects/scopes';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import { z } from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;
type Members = Record<string, unknown>;

/** Where a restricted field stands in a response. `EACH` stands for every item of an array or value of a map. */
interface RestrictedField {
  path: (string | typeof EACH)[];
  scopes: RequiredScope;
}

const EACH = Symbol('each');

function restrictedFields(schema: Schema, path: RestrictedField['path'] = []): RestrictedField[] {
  const scopes = schema[VISIBLE_TO] as RequiredScope | undefined;
  // An object keeps its names and loses its values, so that it still has its documented type.
  if (scopes) return [{ path: schema.type === 'object' ? [...path, EACH] : path, scopes }];
  const { anyOf = [], oneOf = [], allOf = [], properties = {}, items, additionalProperties } = schema;
  const below = (child: unknown, ...step: RestrictedField['path']) =>
    child && typeof child === 'object' ? restrictedFields(child as Schema, [...path, ...step]) : [];
  return [
    ...[...anyOf, ...oneOf, ...allOf].flatMap((variant) => below(variant)),
    ...Object.entries(properties).flatMap(([name, property]) => below(property, name)),
    ...[items, additionalProperties].flatMap((each) => below(each, EACH)),
  ];
}

function mask(value: unknown, [step, ...rest]: RestrictedField['path']): unknown {
  if (value == null) return value;
  if (step === undefined) return REDACTED;
  if (typeof value !== 'object') return value;
  const members = value as Members;
  for (const name of step === EACH ? Object.keys(members) : [step]) members[name] = mask(members[name], rest);
  return members;
}

const fieldsBySchema = new WeakMap<z.ZodType, RestrictedField[]>();

function fieldsOf(type: z.ZodType): RestrictedField[] {
  if (!fieldsBySchema.has(type))
    fieldsBySchema.set(type, restrictedFields(z.toJSONSchema(type, { io: 'input', unrepresentable: 'any' })));
  return fieldsBySchema.get(type)!;
}

/**
 * Hides the restricted fields of a response from a caller whose scopes do not cover them. It works on the finished
 * response, so it also covers one that was stored under an idempotency key for a caller with more scopes.
 */
export function redact(response: ApiResponse, type: z.ZodType | undefined, held: readonly Scope[]): ApiResponse {
  const hidden = type ? fieldsOf(type).filter(({ scopes }) => !allows(held, scopes)) : [];
  if (hidden.length === 0) return response;
  const data = parseCarriedJson(response.json, Infinity);
  for (const { path } of hidden) mask(data, path);
  return { ...response, json: stringifyJson(data) };
}

/** The response with only the fields that its schema names. */
export const keepDeclared = (response: ApiResponse, type: z.ZodType): ApiResponse => ({
  ...response,
  json: stringifyJson(type.parse(parseCarriedJson(response.json, Infinity))),
});
