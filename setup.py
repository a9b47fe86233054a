from setuptools import find_packages, setup

setup(
    cffi_modules=["native/build_ffi.py:builder"],
    packages=[*find_packages("app"), "fightcam.models"],
    package_dir={"": "app", "fightcam.models": "models"},
    package_data={
        "fightcam.models": ["*.tflite", "*.md"],
        "": ["templates/*", "static/*"],
    },
)
