import { randomUUID } from 'node:crypto';
import { Client as Qstash, Receiver } from '@upstash/qstash';
import * as current from '@upstash/workflow';
import * as currentNext from '@upstash/workflow/nextjs';
import * as old from 'workflow-0.2';
import * as oldNext from 'workflow-0.2/nextjs';
import { useQstash } from './qstash.ts';
import { until } from './until.ts';

export const SDK_1_3 = { ...current, ...currentNext, version: '1.3' };
export const SDK_0_2 = { ...old, ...oldNext, version: '0.2', isOld: true };

/** Version 1.3 takes retries, flow control and the failure function's address from the trigger, and 0.2 from `serve`. */
const SETTINGS = { retries: 0 };

/**
 * One system for a test file. The function returned gives a new project with an app, which is served by Upstash's own SDK
 * and checks every signature. Any path of the app that is no workflow is answered by `app.other`.
 *
 * The app shares the api's event loop, and the SDK blocks it while it decodes a journal. A few seconds of that outlast
 * the api's timeouts for Postgres, so submit the steps of a journal of several megabytes with `ofRun`.
 */
export function useWorkflows(options) {
  const setUpProject = useQstash(options);
  beforeAll(() => jest.spyOn(console, 'warn').mockImplementation(() => {}));

  return async (sdk = SDK_1_3, { plan, scopes } = {}) => {
    const parts = await setUpProject({ plan });
    const { system, project, receiver } = parts;
    const key = scopes ? await system.key(project, scopes) : project;
    const { token } = (await key.get('/v2/token').expect(200)).body;
    const config = { baseUrl: system.url, enableTelemetry: false, devMode: false, retry: false };
    const client = new sdk.Client({ ...config, token: project.token });
    const keys = await parts.keys();
    const serveOptions = {
      qstashClient: new Qstash({ ...config, token }),
      receiver: new Receiver({ currentSigningKey: keys.current, nextSigningKey: keys.next, devMode: false }),
      disableTelemetry: true,
      env: {},
      ...(sdk.isOld && SETTINGS),
    };

    const handlers = new Map();
    const app = { other: () => 404, intercept: (_arrival, serve) => serve() };
    receiver.respond = (arrival, res) => {
      const handler = handlers.get(arrival.url.split('/')[1]);
      if (!handler) return app.other(arrival, res);
      return app.intercept(arrival, async () => {
        const { method, headers, body } = arrival;
        const response = await handler(new Request(receiver.url + arrival.url, { method, headers, body }));
        return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
      });
    };
    function mount(handler) {
      const path = randomUUID();
      handlers.set(path, handler);
      return `${receiver.url}/${path}`;
    }

    const logOf = async (workflowRunId) => (await client.logs({ workflowRunId })).runs[0];
    const reaches = (id, state) =>
      until(async () => {
        // A log holds the whole journal, so it is read only once the run has ended.
        const running = 'SELECT FROM workflow_run WHERE project_id = $1 AND name = $2 AND finished_at IS NULL';
        const isEarly = state !== 'RUN_STARTED' && (await system.sql(running, [project.id, id])).length > 0;
        if (isEarly) throw new Error(`Not ${state}: ${id} is still running`);
        const log = await logOf(id);
        if (log?.workflowState !== state) throw new Error(`Not ${state}: ${JSON.stringify(log)}`);
        return log;
      });
    const serve = (route, more) => mount(sdk.serve(route, { ...serveOptions, ...more }).POST);
    const trigger = async (url, more) =>
      (await client.trigger({ url, disableTelemetry: true, ...SETTINGS, ...more })).workflowRunId;
    const resultOf = async (id) => JSON.parse((await reaches(id, 'RUN_SUCCESS')).workflowRunResponse ?? 'null');

    return {
      ...parts,
      app,
      client,
      serveOptions,
      serve,
      /** Gives the URL under which each of the workflows has its name. */
      serveMany: (workflows) => mount(sdk.serveMany(workflows, serveOptions).POST),
      trigger,
      logOf,
      reaches,
      resultOf,
      /** Serves a function, runs it once and gives what it returned. */
      run: async (route, more) => resultOf(await trigger(serve(route), more)),
      /** Waits until the run has failed, and gives its last error. */
      failureOf: async (id) =>
        stepsOf(await reaches(id, 'RUN_FAILED'))
          .find((step) => step.state === 'STEP_FAILED')
          .errors.at(-1),
      waiting: (eventId, count = 1) => until(async () => (await client.getWaiters({ eventId })).length === count),
    };
  };
}

export const stepsOf = (log) => log.steps.flatMap((group) => group.steps);

/** The headers with which a JavaScript SDK submits a step of this run. */
export const ofRun = (id) => ({
  'Upstash-Workflow-RunId': id,
  'Upstash-Workflow-Sdk-Version': '1',
  'Upstash-Feature-Set': 'LazyFetch,InitialBody,WF_DetectTrigger,WF_TriggerOnConfig',
});
