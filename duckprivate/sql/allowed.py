"""What may be evaluated on private rows. All else is refused.

Every function here has a test that no argument makes it throw through `TRY`.
"""

from sqlglot import exp

from duckprivate.sql.trees import TypeName

COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)

EXPRESSION_NODES = frozenset(
    {
        *COMPARISONS,
        *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Var, exp.Interval),
        *(exp.Cast, exp.TryCast, exp.DataType, exp.DataTypeParam, exp.ColumnDef, TypeName),
        *(
            exp.And,
            exp.Or,
            exp.Not,
            exp.Is,
            exp.In,
            exp.Between,
            exp.Like,
            exp.ILike,
            exp.Glob,
            exp.Case,
            exp.If,
        ),
        *(exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.DPipe, exp.Collate),
        *(exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseNot, exp.BitwiseLeftShift, exp.BitwiseRightShift),
        *(exp.Array, exp.Struct, exp.Tuple, exp.PropertyEQ, exp.Bracket, exp.Slice, exp.Dot, exp.Lambda),
        *(exp.Anonymous, exp.CurrentDate, exp.CurrentTimestamp, exp.Localtimestamp),
    }
)

_LOGIC = "coalesce nullif least greatest try"
_NUMBERS = """abs sign signbit round round_even roundbankers floor ceil ceiling trunc sqrt cbrt exp ln log log2 log10
    pow power mod fdiv fmod add subtract multiply divide factorial gamma lgamma even gcd lcm xor bit_count
    sin cos tan cot asin acos atan atan2 sinh cosh tanh asinh acosh atanh degrees radians pi isnan isinf isfinite"""
_TEXT = """lower upper lcase ucase length len char_length character_length strlen bit_length octet_length
    trim ltrim rtrim substring substr left right lpad rpad concat concat_ws replace reverse translate
    strpos instr contains starts_with ends_with prefix suffix split_part string_split str_split split string_to_array
    strip_accents nfc_normalize ascii unicode ord chr url_decode url_encode parse_filename parse_dirname parse_path
    levenshtein editdist3 damerau_levenshtein hamming jaccard jaro_similarity jaro_winkler_similarity
    md5 md5_number sha1 sha256 hash hex to_hex unhex base64 to_base64 from_base64 encode decode
    regexp_matches regexp_full_match regexp_replace regexp_extract regexp_extract_all regexp_split_to_array
    string_split_regex str_split_regex"""
# The clock owes nothing to people, and stands still for the length of a release.
_TIMES = """year isoyear quarter month week weekofyear yearweek day dayofmonth dayofweek weekday isodow dayofyear
    hour minute second millisecond microsecond decade century dayname monthname last_day days_in_month julian
    epoch epoch_ms epoch_us epoch_ns date_part datepart date_trunc datetrunc date_diff datediff date_sub datesub
    date_add age time_bucket timezone make_date make_time make_timestamp make_timestamp_ms make_timestamp_ns
    make_timestamptz to_timestamp strftime strptime try_strptime today now uuid_extract_timestamp to_decades to_years
    to_quarters to_months to_weeks to_days to_hours to_minutes to_seconds to_milliseconds to_microseconds"""
_NESTED = """list_value struct_pack struct_extract list_extract list_element array_extract array_length flatten
    list_contains array_contains list_has array_has list_has_any array_has_any list_has_all array_has_all
    list_position array_position list_indexof list_concat array_concat list_append array_append list_prepend
    list_distinct array_distinct list_unique list_intersect array_intersect list_sort array_sort list_reverse_sort
    list_reverse list_slice array_slice list_transform list_filter array_to_string list_first list_last
    list_min list_max list_count list_sum list_avg list_median list_bool_and list_bool_or
    cardinality element_at map_extract map_extract_value map_contains map_keys map_values
    json_extract json_extract_string json_value json_exists json_contains json_keys json_type json_array_length
    json_valid"""

ROW_FUNCTIONS = frozenset(" ".join([_LOGIC, _NUMBERS, _TEXT, _TIMES, _NESTED]).split())

# Arguments that name a unit, a zone, a format or a size. A bad one throws through TRY or exhausts
# memory, so they must be constants, and the call is tried out before the release is charged.
CONSTANT_ARGUMENTS = {
    **dict.fromkeys("date_part datepart date_trunc datetrunc date_diff datediff date_sub datesub".split(), (0,)),
    **dict.fromkeys("strftime strptime try_strptime lpad rpad array_length list_reverse_sort".split(), (1,)),
    **dict.fromkeys("json_extract json_extract_string json_value json_exists json_keys json_type".split(), (1,)),
    **dict.fromkeys("regexp_matches regexp_full_match list_sort array_sort".split(), (1, 2)),
    **dict.fromkeys("regexp_split_to_array string_split_regex str_split_regex".split(), (1, 2)),
    **dict.fromkeys(("regexp_extract", "regexp_extract_all"), (1, 2, 3)),
    "regexp_replace": (1, 3),
    "json_array_length": (1,),
    "timezone": (0,),
    "make_timestamptz": (6,),
    "time_bucket": (0, 2),
    # These take a type, such as INTERVAL, and then throw on every value of it but NULL.
    **dict.fromkeys("isoyear week weekofyear yearweek dayofweek weekday isodow dayofyear epoch_ms".split(), ()),
}

# Aggregates over one person's rows.
SUMS = frozenset({"sum", "avg", "mean"})
ON_CONDITIONS = frozenset({"count_if", "countif", "bool_and", "bool_or"})
INTERPOLATING = frozenset({"median", "quantile_cont"})
ORDER_DEPENDENT = frozenset(
    "first last any_value arbitrary list array_agg string_agg mode arg_min arg_max min_by max_by".split()
)
AGGREGATES = SUMS | ON_CONDITIONS | INTERPOLATING | ORDER_DEPENDENT | {"count", "min", "max", "quantile_disc"}
# For trusted scores only, since their last digits depend on the order of rows.
MOMENTS = frozenset(
    """stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp
    regr_slope regr_intercept regr_r2""".split()
)

# Windows over one person's rows.
RANKS = frozenset({"rank", "dense_rank", "percent_rank", "cume_dist"})
BY_POSITION = frozenset({"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"})
WINDOWS = RANKS | BY_POSITION | SUMS | ON_CONDITIONS | {"count", "min", "max"}
