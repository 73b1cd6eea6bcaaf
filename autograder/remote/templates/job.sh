# Finds or makes the environment, and starts the job. It lies in the run's own folder.
run=$(cd "$(dirname "$0")" && pwd)
{%- if setup %}
{
{{ setup }}
} || { echo "The target's setup failed." >&2; exit 3; }
{%- endif %}
base=$(dirname "$run")
{%- if python %}
python="{{ python }}"
{%- else %}
environment=$base/{{ environment }}
python=$environment/bin/python
[ -e "$environment/ready" ] || (
    flock 9 # another run may be doing the same
    [ ! -e "$environment/ready" ] || exit 0
    if ! python3 -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= {{ newest }})'; then
        echo "$(python3 -V) does not suit the course. Load another in the target's setup." >&2
        exit 3
    fi
    echo "Setting up $environment. This happens once, and can take some minutes."
    python3 -m venv --clear "$environment" &&
        "$python" -m pip install --quiet --no-cache-dir --disable-pip-version-check \
            -r "$run/requirements.txt" &&
        touch "$environment/ready"
) 9>"$base/environment.lock" || { echo "The environment could not be set up." >&2; exit 3; }
touch "$environment"
{%- endif %}

cd "$base/{{ grader }}" || exit 3
export PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} PYTHONUTF8=1 PYTHONUNBUFFERED=1
exec {{ launcher }} "$python" -m autograder.remote.job "$run"
