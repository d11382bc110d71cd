class FilterModule:
    def filters(self):
        return {"dirname": lambda value: "not core's"}
