import os


class TestModule:
    def tests(self):
        return {"present": os.path.exists, "short": lambda value: len(str(value)) < 3}
