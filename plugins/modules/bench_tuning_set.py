"""Tunes the host, or puts back what it was like."""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_tuning.errors import RefusedError
from ..module_utils.bench_tuning.items import KNOBS
from ..module_utils.bench_tuning.tuning import begin, restore, tune
from ..module_utils.bench_tuning.wishes import read_wishes

VARIABLES = (*KNOBS, "quiet_timers")


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "str", "required": True},
            "state_dir": {"type": "str", "required": True},
            "restore": {"type": "bool", "default": False},
            "only_refuse": {"type": "bool", "default": False},
            **{name: {"type": "raw"} for name in VARIABLES},
        },
        supports_check_mode=True,
    )
    params = module.params
    try:
        run = begin(params["root"], params["state_dir"], module.check_mode)
        variables = {name: params[name] for name in VARIABLES}
        if params["restore"]:
            restore(run)
        elif params["only_refuse"]:
            read_wishes(variables, run.kernel)
        else:
            tune(run, variables)
    except RefusedError as error:
        module.fail_json(refused=True, msg=error.message, hint=error.hint)
    except OSError as error:
        module.fail_json(
            msg=f"cannot use {error.filename or params['state_dir']}: {error.strerror}",
            hint="run the role as root, with a state directory that it can write",
        )
    module.exit_json(changed=bool(run.changes), changes=run.changes, notices=run.notices)


if __name__ == "__main__":
    main()
