import type { ScheduleDetail } from '@sendwell/core/schedules/schemas';
import { Field, JsonField } from '../ui/fields.tsx';

interface Props {
  /** The prefix of each field's name in the API's body. */
  prefix?: string;
  /** A child job has none, because it runs for its parent's user. */
  userField?: string;
  initial?: ScheduleDetail['job'];
}

/** What a job calls and for whom, for a job or a schedule. */
export const JobFields = ({ prefix = '', userField, initial }: Props) => (
  <>
    <div class="pair">
      <Field name={`${prefix}operation_id`} label="Operation" initial={initial?.operation_id} required />
      {userField && <Field name={userField} label="User" initial={initial?.user_id} required />}
    </div>
    <JsonField
      name={`${prefix}request`}
      label="Parameters and body"
      rows={4}
      stored={initial?.request}
      placeholder='{"path_params": {"id": 7}, "query": {}, "body": {}}'
    />
  </>
);
