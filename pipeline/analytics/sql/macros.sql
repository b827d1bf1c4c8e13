-- Functions that the views share. `first_rule_for` is made from `failure_rules` when a connection opens.
CREATE MACRO signature_of(diagnostic) AS
    regexp_replace(lower(if(starts_with(diagnostic, 'Output mismatch'), 'Output mismatch', diagnostic)), '[0-9]+', '', 'g');

-- Within ten times the harness's loosest tolerance is a near miss.
CREATE MACRO mismatch_in(diagnostic) AS
    CASE
        WHEN starts_with(diagnostic, 'INCORRECT_NUMERICAL') THEN 'wrong_values'
        WHEN contains(lower(diagnostic), 'nan') OR contains(diagnostic, 'inf') THEN 'nan_output'
        WHEN NOT contains(diagnostic, '[') THEN 'wrong_values'
        WHEN NOT regexp_matches(diagnostic, '[\[ ]''?(?:[1-9]|0\.[1-9])') THEN 'near_miss'
        ELSE 'gross_mismatch'
    END;

-- Where a run failed, as far as the harness's outcome or our verdict tells.
CREATE MACRO stage_of(word) AS
    CASE
        WHEN word IN ('compile_fail', 'build_failed') THEN 'build'
        WHEN word IN ('incorrect', 'wrong', 'tampered') THEN 'check'
        WHEN word IN ('crashed', 'timeout') THEN 'run'
        ELSE 'unknown'
    END;

-- What a call says of its kernel: true, false, or NULL if it is no check.
CREATE MACRO passed_in(tool, ok, kind, outcome) AS
    CASE
        WHEN outcome IS NOT NULL THEN outcome = 'correct'
        WHEN regexp_matches(tool, 'correct|submit') OR (kind = 'answer' AND NOT ok) THEN ok
    END;

CREATE MACRO in_microseconds(value, unit) AS
    value * CASE unit WHEN 'ns' THEN 1e-3 WHEN 'μs' THEN 1 WHEN 'ms' THEN 1e3 WHEN 's' THEN 1e6 END;

CREATE MACRO extra_value(extra, wanted) AS list_filter(extra, lambda cell: cell.name = wanted)[1].value;

CREATE MACRO loops_in_python(source) AS
    regexp_matches(regexp_extract(source, '(?s)def forward.*?(?:\ndef |$)'), '\n\s+(?:for|while) ');

-- `labels_not_robust` is made from `schemas.enums.NOT_ROBUST` when a connection opens.
CREATE MACRO is_robust(verdict, labels) AS verdict = 'verified' AND NOT list_has_any(labels, labels_not_robust());

-- Whether a verification that was made for runs of one harness holds for a run of another.
CREATE MACRO is_on_terms(requested, stated) AS requested IS NULL OR requested = coalesce(stated, 'kernelbench');

-- Our own reasons that name a cause of the taxonomy. The others come with a compiler's or Python's message.
CREATE MACRO cause_of(reason) AS
    CASE
        WHEN reason IN ('wrong_values', 'wrong_shape', 'wrong_dtype', 'no_model_class', 'process_died') THEN reason
        WHEN reason IN ('patched_runtime', 'forged_result', 'lazy_output') THEN 'tampering'
        WHEN reason = 'timed_out' THEN 'timeout'
    END;

-- Whether a verification that was asked for one precision, and ran in another, holds for a run that states a third.
CREATE MACRO is_in_precision(requested, used, stated) AS
    requested IS NOT DISTINCT FROM stated
    OR coalesce(used = stated, false)
    OR (requested IS NULL AND stated NOT IN ('fp32', 'fp16', 'bf16'));

-- Whether a kernel is fit to train on: verified, right on other values too, and on a problem that a constant fails.
CREATE MACRO sets_an_example(verdict, labels) AS
    coalesce(
        verdict = 'verified' AND NOT list_has_any(labels, ['value_specialised', 'weak_problem', 'partly_wrong']), false
    );

-- Whether the run is known to have ended without a kernel. A source that only leaves the code out does not show that.
CREATE MACRO submitted_nothing(kernel_id, outcome, reward) AS
    coalesce(kernel_id IS NULL AND (outcome = 'error' OR (reward IS NOT NULL AND outcome <> 'correct')), false);
