import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openApiDocument, type Operation } from '@sendwell/api/openapi/document';
import type { Schema } from '@sendwell/api/openapi/schema';
import { describeRoutes } from '@sendwell/api/start';
import { compile, type JSONSchema } from 'json-schema-to-typescript';

const JSON_TYPE = 'application/json';

// The document leaves responses open to new fields. In a type, that would also admit a misspelt one.
const OPTIONS = { additionalProperties: false, bannerComment: '', format: false, ignoreMinAndMaxItems: true };

/**
 * A copy of the schema for the compiler. A time in the input may be a `Date`, which the SDK turns into text. A value
 * of any type, and an object with any keys, are marked as such, because the compiler would make them narrower.
 */
function adapt(schema: Schema, isInput: boolean): JSONSchema {
  return JSON.parse(JSON.stringify(schema), (_key, node: Schema | null) => {
    if (isInput && node?.format === 'date-time') return { ...node, tsType: 'Date | string' };
    if (typeof node?.description === 'string' && Object.keys(node).length === 1) return { ...node, tsType: 'unknown' };
    const isFreeObject = [node?.type].flat().includes('object') && !node?.properties;
    return isFreeObject ? { additionalProperties: true, ...node } : node;
  }) as JSONSchema;
}

function queryOf({ parameters }: Operation): Schema | undefined {
  const inQuery = parameters.filter((parameter) => parameter.in === 'query');
  if (inQuery.length === 0) return undefined;
  return {
    type: 'object',
    properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])),
    required: inQuery.filter(({ required }) => required).map(({ name }) => name),
  };
}

function bodyOf({ requestBody }: Operation): Schema | undefined {
  return requestBody && JSON_TYPE in requestBody.content ? requestBody.content[JSON_TYPE]?.schema : undefined;
}

/** The envelope's `data`, for whichever 2xx status the operation gives. */
function responseOf({ responses }: Operation): Schema {
  const all = Object.values(responses).flatMap(({ content }) => content?.[JSON_TYPE].schema.properties?.data ?? []);
  const shapes = all.map((data) => JSON.stringify({ ...(data as Schema), description: undefined }));
  const distinct = [...new Set(shapes)].map((shape) => JSON.parse(shape) as Schema);
  return distinct.length === 1 ? distinct[0]! : { anyOf: distinct };
}

/** Writes the types of each operation: for `createRequest`, they are `CreateRequestBody`, `...Query` and `...Response`. */
export async function generateSdkTypes(outDir: string): Promise<void> {
  const document = openApiDocument(describeRoutes());
  const parts = ['// Generated from the OpenAPI document by `npm run generate`. Do not edit.\n'];
  for (const operation of Object.values(document.paths).flatMap((methods) => Object.values(methods))) {
    const name = operation.operationId.replace(/^./, (first) => first.toUpperCase());
    const schemas = { Body: bodyOf(operation), Query: queryOf(operation), Response: responseOf(operation) };
    for (const [part, schema] of Object.entries(schemas)) {
      if (schema) parts.push(await compile(adapt(schema, part !== 'Response'), name + part, OPTIONS));
    }
  }
  const failure = document.components.responses.Error.content[JSON_TYPE].schema.properties!.error as Schema;
  parts.push(await compile(adapt(failure, false), 'ErrorObject', OPTIONS));
  mkdirSync(outDir, { recursive: true });
  writeFileSync(join(outDir, 'api.ts'), parts.join('\n'));
}
