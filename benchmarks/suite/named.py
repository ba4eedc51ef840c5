"""The time and the peak memory of each named case."""

from .cases import CASES


class Named:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 180

    def setup(self, case):
        self.run = CASES[case].prepared()

    def time_case(self, case):
        self.run()

    def peakmem_case(self, case):
        self.run()
