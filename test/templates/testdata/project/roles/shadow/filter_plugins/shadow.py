import jinja2


class FilterModule:
    def filters(self):
        return {
            "length": jinja2.pass_context(lambda context, value: f"the role's length of {value}")
        }
