import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { routeTable } from '@sendwell/qstash/routes/table';
import { packageRoot } from '@sendwell/runtime/package-root';
import { z } from 'zod';
import { waitShape } from './fuzz-workflows.ts';
import { inlined } from './openapi.ts';

// An operation is a method, a path with `{parts}`, and the shapes that its input may have: JSON schemas of
// `{query, headers, body}`. Both lists come from the product's own tables, so a new route is fuzzed without a word here.

const objectOf = (properties, required = []) => ({ type: 'object', properties, required });

const parametersIn = (place, parameters) => {
  const found = parameters.filter((each) => each.in === place);
  const required = found.filter((each) => each.required).map((each) => each.name);
  return objectOf(Object.fromEntries(found.map((each) => [each.name, each.schema])), required);
};

const shape = (parts) => objectOf(parts, Object.keys(parts));

export const operationsOfV1 = (document) =>
  Object.entries(inlined(document).paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { parameters, requestBody, security }]) => ({
      method: method.toUpperCase(),
      path,
      scopes: security.flatMap((each) => each.apiKey ?? []),
      shapes: [
        shape({
          query: parametersIn('query', parameters),
          headers: parametersIn('header', parameters),
          ...(requestBody && { body: Object.values(requestBody.content)[0].schema }),
        }),
      ],
    })),
  );

async function exportsIn(folder) {
  const files = readdirSync(join(packageRoot(), folder)).sort();
  const modules = await Promise.all(files.map((file) => import(join(packageRoot(), folder, file))));
  return modules.flatMap((module) => Object.entries(module));
}

const OPTIONS = `method retries retry-delay timeout delay flow-control-key flow-control-value forward-a not-before label
  callback failure-callback callback-retries callback-forward-a deduplication-id content-based-deduplication redact-fields`.split(
  /\s+/,
);
const textFields = (names, required?) =>
  objectOf(Object.fromEntries(names.map((name) => [name, { type: 'string' }])), required);
const options = (...more) => textFields([...OPTIONS.map((name) => `upstash-${name}`), ...more], more);

/** These routes do not declare their input, so each is tried with every schema of the protocol. */
export async function operationsOfV2(context) {
  const objects = (await exportsIn('packages/qstash/src/protocol'))
    .concat(await exportsIn('packages/qstash/src/workflow/protocol'))
    .filter(([, value]) => value instanceof z.ZodType)
    .map(([, type]) => z.toJSONSchema(type, { io: 'input', unrepresentable: 'any' }))
    .filter((schema) => schema.type === 'object');
  const batch = {
    type: 'array',
    items: objectOf({ destination: {}, headers: options(), ...textFields(['body', 'queue']).properties }, [
      'destination',
    ]),
  };
  const shapesFor = ({ takes, method, path }) => {
    if (path.startsWith('wait/')) return [shape(waitShape(textFields))];
    if (method === 'PATCH' && path.startsWith('topics/'))
      return [shape({ body: objectOf({ headers: options() }, ['headers']) })];
    if (takes === 'destination') {
      return [options(), options('upstash-cron'), options('upstash-cron', 'upstash-schedule-id')].map((headers) =>
        shape({ headers, body: {} }),
      );
    }
    const queries = takes === 'query' ? objects.map((query) => shape({ query })) : [];
    return [shape({}), ...queries, ...(method === 'GET' ? [] : [batch, ...objects].map((body) => shape({ body })))];
  };
  return routeTable(context)
    .filter((route) => !route.when)
    .map((route) => ({
      method: route.method,
      path: `/v2/${route.path.replace(/[:*]\w+/g, '{name}')}${route.takes === 'destination' ? '/{url}' : ''}`,
      scopes: [route.scope].flat(),
      shapes: shapesFor(route),
    }));
}
